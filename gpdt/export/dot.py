"""A fitted tree in Graphviz's DOT language."""

from __future__ import annotations

from typing import Any

from gpdt.export.captions import answer, branches, colour, question, wrapped
from gpdt.export.model import Model
from gpdt.export.wording import notes


def export_graphviz(model: Any) -> str:
    """The source of a picture of the tree, for `dot`. Nodes are numbered as `apply` numbers them."""
    view = Model.of(model)
    remarks = "\n".join(wrapped(note, 130) for note in notes(view))
    lines = [
        f"graph [ordering=out, fontname=Helvetica, fontsize=10, label={_quoted(remarks)}]",
        'node [shape=box, style="rounded,filled", fillcolor=white, fontname=Helvetica]',
        "edge [fontname=Helvetica]",
    ]
    for node, label in enumerate(view.tree.labels):
        if view.children(node):
            lines.append(f"{node} [label={_quoted(question(view, node, 44))}]")
            lines += [f"{node} -> {child} [label={word}]" for word, child in branches(view, node).items()]
        else:
            text = _quoted("\n".join(answer(view, node, 30)))
            lines.append(f'{node} [label={text}, fillcolor="{colour(label)}55"]')
    return "digraph tree {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _quoted(text: str) -> str:
    # Graphviz expands HTML entities even in plain labels.
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;").replace("\n", "\\n")
    return f'"{escaped}"'
