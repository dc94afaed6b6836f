"""The tasks that may start, in the order to start them."""

import heapq
from collections import defaultdict
from collections.abc import Mapping

from dispatch_flows.plans.file import graph
from dispatch_flows.plans.file.plan import Plan, PlanTask
from dispatch_flows.plans.running.slots import Slots


class ReadyTasks:
    def __init__(self, plan: Plan, weights: Mapping[str, float], slots: Slots) -> None:
        self._plan, self._slots = plan, slots
        self._ahead = graph.lengths_ahead(plan.needs, weights)
        self._position = {name: number for number, name in enumerate(plan.groups)}
        # A heap for each backend, so that one at its limit holds up no other.
        self._heaps: defaultdict[str | None, list[tuple[float, int, list[str], PlanTask]]] = defaultdict(list)

    def add(self, tasks: list[PlanTask]) -> None:
        for task in tasks:
            if not task.spec.hold:
                entry = (-self._ahead[task.group.name], self._position[task.group.name], task.paths, task)
                heapq.heappush(self._heaps[self._plan.backend(task.group)], entry)

    def take(self) -> PlanTask | None:
        """Take the task with the longest path ahead, among those whose backend has a free slot. It gets that slot."""
        firsts = sorted((heap[0], backend) for backend, heap in self._heaps.items() if heap)
        for (*_, task), backend in firsts:
            if self._slots.take(task.name, backend):
                heapq.heappop(self._heaps[backend])
                return task
        return None
