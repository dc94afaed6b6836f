"""Who calls a tool, and what the ids that they give lead to."""

from datetime import datetime
from typing import NamedTuple

from dispatch_core import api
from dispatch_hosts.mcp.boundary import Boundary


class Caller(NamedTuple):
    boundary: Boundary
    conversation: str | None
    # The jobs that came through this server, each with its time, since a plan keeps its id when the user runs it anew.
    started: dict[str, datetime]

    def job(self, job_id: str) -> api.Job:
        """Find a job of any kind, and refuse one from outside the server's roots."""
        job = api.find_job(job_id)
        self.boundary.require(job.record().repository)
        return job

    def new_job(self, job_id: str) -> api.Job:
        """Return a job that this call has just started, and remember it as the host's own."""
        job = api.find_job(job_id)
        self.started[job.id] = job.record().created_at
        return job

    def own_job(self, job_id: str, command: str) -> api.Job:
        """Find a job, and refuse one that this host did not start. `command` is what the user can do with it."""
        job = self.job(job_id)
        if not self.has_started(job):
            raise api.DispatchError(
                f"{job.id} was not started from here, so it is left to the user: `dispatch {command} {job.id}`."
            )
        return job

    def has_started(self, job: api.Job) -> bool:
        """Say whether the job came through this server, or from this conversation in any other way."""
        if self._came_through_here(job):
            return True
        if isinstance(job, api.CompositeJob):
            parents = {session.parent for session in job.sessions()}
        else:
            session = job.record()
            if (whole := api.job_of(session)) and self._came_through_here(whole):
                return True
            parents = {session.parent}
        return self.conversation is not None and parents == {self.conversation}

    def _came_through_here(self, job: api.Job) -> bool:
        return self.started.get(job.id) == job.record().created_at
