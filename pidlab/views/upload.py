"""A notebook form that takes a reader's own log to gains."""

from html import escape
from typing import Any

from pidlab.api import tune
from pidlab.commissioning import recommend
from pidlab.errors import InputError, require
from pidlab.identification import identify
from pidlab.views.notebook import SCREEN_DPI, building_site, encode, publish, render

_FIELDS = {
    "time": "Time column",
    "mv": "Output column",
    "pv": "Measurement column",
    "sp": "Set-point column, if any",
    "dt": "Seconds per row, if no time",
}


class Upload:
    """The form. A column is a name or a number from 1, and may be left blank where it is clear."""

    def __init__(self) -> None:
        widgets = require("ipywidgets", "book")
        wide = {"style": {"description_width": "14em"}, "continuous_update": False}
        self.file = widgets.FileUpload(accept=".csv,.tsv,.txt,.xlsx", description="Choose a log")
        self.fields = {n: widgets.Text(description=text, **wide) for n, text in _FIELDS.items()}
        self.text, self.picture = widgets.HTML(), widgets.Image(layout={"display": "none"})
        for control in (self.file, *self.fields.values()):
            control.observe(self._answer, "value")
        self._box = widgets.VBox([self.file, *self.fields.values(), self.text, self.picture])

    def _answer(self, _: Any) -> None:
        if not self.file.value:
            return
        given: dict[str, Any] = {n: field.value.strip() or None for n, field in self.fields.items()}
        self.picture.layout.display = "none"
        try:
            fit = identify(bytes(self.file.value[0]["content"]), **given)
            result = tune(fit)
            advice = recommend(result)
            answer = "\n\n".join(["\n".join([advice.unsaid(fit), *result.notes]), str(advice)])
        except InputError as error:
            answer = str(error)
        else:
            self.picture.value = encode(render(fit.plot(), SCREEN_DPI), "png")
            self.picture.layout.display = None
        self.text.value = (
            f'<pre style="white-space:pre-wrap;line-height:1.3">{escape(answer)}</pre>'
        )

    def _ipython_display_(self) -> None:
        note = "<p><em>The form appears here in JupyterLab: run <code>make lab</code>.</em></p>"
        bundle = {"text/html": note} if building_site() else self._box._repr_mimebundle_()
        publish(bundle | {"text/plain": "A form for your own log"})


def upload() -> Upload:
    """Show a form that fits and tunes a log from the reader's computer. It needs a kernel."""
    return Upload()
