"""The report of a `train` run."""

from sparring.reporting.encoder import encoder_page, findings
from sparring.reporting.page import Page, Section, Verdict
from sparring.reporting.request import ReportRequest


def page(request: ReportRequest) -> Page:
    found = findings(request)
    advice = "Only labelled data that it has not seen can show its accuracy: use `sparring evaluate`."
    verdict = Verdict(
        "unsure", "The classifier trained; its accuracy on new data is unknown.", [advice, *found.reasons]
    )
    probe = Section("Probe", "This model was trained on these labels, so a probe on them would flatter it.")
    return encoder_page(request, found, found.failure or verdict, probe)
