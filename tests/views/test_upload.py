import datetime

from pidlab.studies import heater
from pidlab.views.upload import upload


def test_an_uploaded_log_is_tuned_once_its_columns_are_clear():
    log = heater.step_test().set_axis(["t", "<b>a", "b"], axis=1).assign(c=lambda d: d["b"] / 2)
    content = log.to_csv(index=False).encode()
    form = upload()
    file = {"name": "log.csv", "type": "", "size": len(content), "content": memoryview(content)}
    form.file.value = (file | {"last_modified": datetime.datetime(2026, 1, 1)},)
    assert "&lt;b&gt;a" in form.text.value
    assert "Ms is" not in form.text.value
    form.fields["mv"].value, form.fields["pv"].value = "2", "b"
    assert "Within the limits, with a reserve: Ms is" in form.text.value
    assert form.text.value.count("Reserve: only one direction was tested") == 1
    assert bytes(form.picture.value).startswith(b"\x89PNG")
