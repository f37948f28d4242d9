"""Documents for the research tests."""

import io

REPORT = [
    "Harbour survey\nThe survey covered the north quay and the old ferry ramp.",
    "",
    "Findings\nThe north quay wall leans by 14 centimetres and needs new anchors.",
]
NOTES = "# Costs\n\nNew anchors cost 82,000 euros.\n\n# Ferry\n\nThe ferry runs twice a day.\n"


def pdf(pages):
    from matplotlib import rc_context
    from matplotlib.backends.backend_pdf import PdfPages
    from matplotlib.figure import Figure

    file = io.BytesIO()
    with rc_context({"pdf.fonttype": 42}), PdfPages(file) as document:
        for text in pages:
            page = Figure()
            page.text(0.05, 0.5, text)
            document.savefig(page)
    return file.getvalue()


def harbour_folder(folder):
    (folder / "notes").mkdir(parents=True)
    (folder / "harbour report.pdf").write_bytes(pdf(REPORT))
    (folder / "notes" / "costs.md").write_text(NOTES)
    (folder / "tides.txt").write_text("High tide is at six.\nLow tide is at noon.\n")
    return folder
