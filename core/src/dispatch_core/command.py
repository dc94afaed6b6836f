"""What an extension needs to add a command that behaves like the built-in ones.

Register a click command under the entry-point group `dispatch.commands`.
"""

from dispatch_core.cli.added_options import added_options, start_with_added_options, take_added_options
from dispatch_core.cli.evidence_text import failures as evidence_failures
from dispatch_core.cli.evidence_text import summary as evidence_summary
from dispatch_core.cli.following import finish, follow
from dispatch_core.cli.job_choice import chosen_job, job_argument
from dispatch_core.cli.message_editing import edit_message
from dispatch_core.cli.options import (
    TakesProse,
    background_option,
    complete_session,
    complete_worker,
    json_option,
    progress_options,
    prompt_file_option,
    read_prompt,
    session_argument,
    task_fields,
    task_options,
    worker_argument,
)
from dispatch_core.cli.printing import dollars, local_time, print_json, print_table, say, short_number, usage_text
from dispatch_core.cli.verdict import (
    next_command,
    print_outcome,
    print_verdict,
    problems,
    verdict_text,
    what_was_rewound,
)
from dispatch_core.support.text import (
    clip,
    counted,
    duration,
    exact_line,
    name_some,
    one_line,
    printable,
    without_colour,
)

__all__ = [
    "TakesProse", "background_option", "clip", "complete_session", "complete_worker", "counted", "dollars",
    "duration", "finish", "follow", "json_option", "local_time", "name_some", "next_command", "one_line",
    "print_json", "print_outcome", "print_table", "print_verdict", "printable", "problems", "progress_options",
    "prompt_file_option", "read_prompt", "say", "session_argument", "short_number", "task_fields", "task_options",
    "usage_text", "verdict_text", "what_was_rewound", "worker_argument", "exact_line", "without_colour",
    "evidence_failures", "evidence_summary", "chosen_job", "job_argument",
    "added_options", "take_added_options", "start_with_added_options", "edit_message",
]  # fmt: skip
