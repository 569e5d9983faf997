"""Walks over a directed graph of paths, given as each node's successors."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

Graph = Mapping[str, Iterable[str]]


def reachable(starts: Iterable[str], graph: Graph) -> set[str]:
    """The starts are among them."""
    found = set(starts)
    pending = list(found)
    while pending:
        for successor in graph.get(pending.pop(), ()):
            if successor not in found:
                found.add(successor)
                pending.append(successor)
    return found


def reversed_graph(graph: Graph) -> dict[str, list[str]]:
    predecessors: dict[str, list[str]] = {}
    for node, successors in graph.items():
        for successor in successors:
            predecessors.setdefault(successor, []).append(node)
    return predecessors


def postorder(nodes: Iterable[str], graph: Graph) -> list[str]:
    """Each node after its successors, as far as cycles allow."""
    order: list[str] = []
    seen: set[str] = set()
    path: list[tuple[str | None, Iterator[str]]] = [(None, iter(sorted(nodes)))]
    while path:
        node, successors = path[-1]
        if (successor := next((new for new in successors if new not in seen), None)) is not None:
            seen.add(successor)
            path.append((successor, iter(sorted(graph.get(successor, ())))))
        else:
            path.pop()
            if node is not None:
                order.append(node)
    return order


def waves(nodes: set[str], graph: Graph) -> list[list[str]]:
    """Each node in a later wave than its predecessors. The nodes of a cycle come one by one, in
    the order of their names, whichever other nodes are asked for."""
    forward = {node: [to for to in graph.get(node, ()) if to in nodes] for node in nodes}
    backward = reversed_graph(forward)
    level: dict[str, int] = {}
    for leader in reversed(postorder(nodes, forward)):  # Kosaraju's strongly connected components
        if leader in level:
            continue
        cycle, pending, first = {leader}, [leader], 0
        while pending:
            for before in backward.get(pending.pop(), ()):
                if before in level:
                    first = max(first, level[before] + 1)
                elif before not in cycle:
                    cycle.add(before)
                    pending.append(before)
        level.update((node, rank) for rank, node in enumerate(sorted(cycle), first))
    result: list[list[str]] = [[] for _ in range(max(level.values(), default=-1) + 1)]
    for node in sorted(level):
        result[level[node]].append(node)
    return result
