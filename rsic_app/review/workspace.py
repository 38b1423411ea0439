"""What the review page's tabs share."""

from dataclasses import dataclass

import gradio as gr

from rsic_app.desks import Desks
from rsic_app.review.controls import Controls
from rsic_app.review.events import Values
from rsic_app.review.finder import Finder
from rsic_app.visitors import Visitor
from rsic_lab.review.desk import Desk


@dataclass(frozen=True)
class Workspace:
    desks: Desks
    finder: Finder
    controls: Controls

    def desk(self, values: Values, request: gr.Request) -> Desk:
        return self.desks.of(Visitor.of(request), self.controls.read_place(values).annotator)
