"""Lays out the review page, and shows what is selected."""

from dataclasses import dataclass
from pathlib import Path

import gradio as gr

from rsic_app.components import add_download, errors_shown
from rsic_app.desks import Desks
from rsic_app.guards import download_folder
from rsic_app.review.adding import AddTab
from rsic_app.review.controls import Controls
from rsic_app.review.entrance import Entrance
from rsic_app.review.events import AWAY, Values, on, shown
from rsic_app.review.finder import Finder
from rsic_app.review.gallery import GalleryTab
from rsic_app.review.judging import JudgeTab
from rsic_app.review.leading import SummaryTab
from rsic_app.review.matching import MatchingBar
from rsic_app.review.notices import Notices
from rsic_app.review.workspace import Workspace
from rsic_app.workbench import Workbench
from rsic_lab.review.export import export_reviews

_TABS = {"judge": "Judge", "gallery": "Gallery", "summary": "Summary", "add": "Add"}
_TRY_OUT = "A private try-out: it is erased when idle for an hour. Export to keep it."
_NOTHING = "**Nothing to review yet.** Add pictures here, or start the app with `--runs` to open an evaluation."


@dataclass(frozen=True)
class ReviewPage:
    workspace: Workspace
    entrance: Entrance
    notices: Notices
    matching: MatchingBar
    judging: JudgeTab
    gallery: GalleryTab
    summary: SummaryTab
    adding: AddTab
    panes: dict[str, gr.Column]  # by tab
    filters: gr.Row
    export: gr.Button
    nothing: gr.Markdown

    @classmethod
    def build(cls, bench: Workbench, desks: Desks, tags: tuple[str, ...]) -> ReviewPage:
        with gr.Column(elem_classes=AWAY, elem_id="review") as desk:
            top = gr.Row(elem_id="review-top")
            gr.Markdown(_TRY_OUT, visible=desks.mode == "public", elem_id="review-try-out")
            controls = Controls.build(top, filters := gr.Row(elem_classes=AWAY, elem_id="review-filters"))
            with top:
                small = {"size": "md", "scale": 0, "min_width": 90}
                who = gr.Button("", visible=desks.mode != "public", interactive=desks.mode == "local", **small)
                export = gr.Button("Export", visible=False, **small)
            workspace = Workspace(desks, Finder(bench.scheduler), controls)
            notices, matching = Notices.build(workspace), MatchingBar.build(workspace)
            panes = {tab: gr.Column(elem_classes=AWAY) for tab in _TABS}
            with panes["judge"]:
                judging = JudgeTab.build(workspace, tags, notices)
            with panes["gallery"]:
                gallery = GalleryTab.build(workspace, judging)
            with panes["summary"]:
                summary = SummaryTab.build(workspace)
            with panes["add"]:
                nothing = gr.Markdown(_NOTHING)
                adding = AddTab.build(workspace, bench)
        entrance = Entrance.build(workspace, desk, who)
        page = cls(
            workspace, entrance, notices, matching, judging, gallery, summary, adding, panes, filters, export, nothing
        )

        outputs = [*panes.values(), filters, export, nothing, entrance.remembered, judging.judge]
        outputs += [controls.tab, controls.order, controls.low, controls.high]
        outputs += [block for part in (notices, matching, gallery, summary, adding) for block in part.outputs]
        # An event sets its outputs one by one, so the others may still be on their way.
        settled = controls.turn.change(None, js="() => new Promise((done) => setTimeout(done))")
        on(settled.then, page.show, [*controls.all, summary.sample], outputs)
        on(controls.collection.change, page.open_collection, [controls.collection, controls.place], controls.all)
        add_download(export.click, page.export_zip, [controls.place], "review-export")
        return page

    def show(self, values: Values, request: gr.Request) -> Values:
        controls = self.workspace.controls
        selection = controls.read(values)
        desk = self.workspace.desk(values, request) if selection.place.collection else None
        tabs = [tab for tab in _TABS if tab == "add" or (desk and (desk.lead or tab != "summary"))]
        tab = values[controls.tab] if values[controls.tab] in tabs else tabs[0]
        lists_items = tab in ("judge", "gallery")
        updates = self.entrance.remember(selection) | self.notices.show(desk, selection, lists_items)
        updates |= {pane: shown(name == tab) for name, pane in self.panes.items()}
        updates |= {
            controls.tab: gr.update(choices=[(_TABS[name], name) for name in tabs], visible=bool(desk)),
            self.filters: shown(lists_items),
            self.export: gr.update(visible=bool(desk and desk.lead)),
            self.nothing: gr.update(visible=not desk),
        }
        if not desk or tab == "add":
            return updates | self.adding.show(desk)
        if tab == "summary":
            return updates | self.summary.show(desk, selection.place.collection, values[self.summary.sample])
        items = self.workspace.finder.items(desk, selection)
        updates |= controls.show_order(desk, selection) | self.matching.show(needed=items is None)
        if tab == "gallery":
            updates |= self.gallery.show(desk, items, int(values[controls.page]), selection.by_likeness)
        return updates | self.judging.show(desk, selection, items)

    def open_collection(self, values: Values, request: gr.Request) -> Values:
        controls = self.workspace.controls
        if (wanted := values[controls.collection]) == controls.read_place(values).collection:
            return gr.skip()
        return controls.open(self.workspace.desk(values, request), wanted)

    @errors_shown()
    def export_zip(self, place: str, request: gr.Request) -> Path:
        values = {self.workspace.controls.place: place}
        (desk := self.workspace.desk(values, request)).require_lead()
        target = download_folder(request) / "reviews.zip"
        export_reviews(desk.store, self.workspace.controls.read_place(values).collection, target)
        return target
