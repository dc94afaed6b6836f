"""Who calls a tool, and what the ids that they give lead to."""

from typing import NamedTuple

from dispatch_core import api
from dispatch_hosts.mcp.boundary import Boundary


class Caller(NamedTuple):
    boundary: Boundary
    conversation: str | None

    def job(self, job_id: str) -> api.Job:
        """Find a job of any kind, and refuse one from outside the server's roots."""
        job = api.find_job(job_id)
        self.boundary.require(job.record().repository)
        return job
