"""The process of a composite job. It inherits the job's lock, and says on stdout whether the job got under way."""

import os
import signal
import sys
from contextlib import suppress

from dispatch_core.jobs.kinds import composite_job
from dispatch_core.jobs.launching import UNDER_WAY
from dispatch_core.support.errors import DispatchError


def main(job_id: str) -> None:
    caller = os.dup(1)
    os.dup2(2, 1)  # whatever the job prints goes to its log

    def answer_caller(message: bytes) -> None:
        """Send the message and close the pipe, which ends the caller's wait. Later messages go to the log."""
        with suppress(BrokenPipeError):
            os.write(caller, message)
        os.dup2(2, caller, inheritable=False)

    try:
        job = composite_job(job_id)
        signal.signal(signal.SIGTERM, lambda *_: job.folder.stop_request.touch())
        request = job.state().request or {}
        job.carry_out(lambda: job.run(request), lambda: answer_caller(UNDER_WAY))
    except (DispatchError, OSError) as error:
        answer_caller(str(error).encode(errors="replace"))


if __name__ == "__main__":
    if os.fork() == 0:  # so that a caller that lives on has no child to collect
        main(sys.argv[1])
        sys.stdout.flush()
    os._exit(0)
