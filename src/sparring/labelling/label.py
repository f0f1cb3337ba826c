"""`label`: a page on this machine to look, listen and label."""

import logging
import os
import secrets
import socket
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import numpy as np

from sparring.analysis.embedding_cache import embeddings_of
from sparring.data import Samples
from sparring.data.annotations.matching import path_key
from sparring.devices import choose_device
from sparring.errors import SparringError
from sparring.labelling.options import LabelOptions
from sparring.labelling.session import Json, Session
from sparring.labelling.sheet import Sheet, for_sheet
from sparring.labelling.store import Store
from sparring.reading import Data, Location, as_path
from sparring.reporting.commands import command, unused_name
from sparring.resolver import ModelLike, model_and_samples
from sparring.storage.run_folder import check_classifier_folder
from sparring.tasks.labels import UNLABELLED

logger = logging.getLogger("sparring")

_HOST = "127.0.0.1"
_SECONDS_BETWEEN_LOOKS = 0.2


def label(
    model: ModelLike, data: Data, labels: Location, out: Location | None = None, *, wait: bool = True, **options: Any
) -> LabellingPage:
    """Serve a page that shows the samples most worth labelling, and write each label to `labels`, a `.csv` file.

    It returns when the page's Finish is pressed, or on Ctrl-C; or at once without `wait`, and then the page runs
    until it is closed. The classifier is saved in the folder `out`. `options` are the fields of `LabelOptions`.
    """
    chosen, path = LabelOptions(**options), as_path(labels)
    if path.suffix.lower() != ".csv" or path.is_dir():
        raise SparringError(f"--labels is the .csv file that the page fills, which {path.name} is not.")
    if chosen.start_from and path.exists():
        raise SparringError(f"--start-from makes a new --labels file, but {path} exists.")
    folder = unused_name(path.with_name(f"{path.stem}-classifier")) if out is None else as_path(out)
    check_classifier_folder(folder, chosen.overwrite, model, data, path)
    with _listening(chosen.port) as listener:
        device = choose_device(chosen.device)
        opened, samples = model_and_samples(
            model,
            data,
            for_sheet(chosen, path if _holds_text(path) else chosen.start_from and as_path(chosen.start_from)),
        )
        samples = samples.for_fitting()
        store = _store_for(path, samples, bool(chosen.start_from))
        session = Session(opened, samples, embeddings_of(opened, samples, device), store, chosen.classes)
        page = LabellingPage(session, listener, folder, as_path(data) if isinstance(data, str | os.PathLike) else None)
    if not chosen.no_browser:  # a browser in the terminal would not return
        threading.Thread(target=webbrowser.open, args=[page.url], daemon=True).start()
    if wait:
        logger.warning("Label at %s", page.url)
        page.wait()
    return page


class LabellingPage:
    """A page that is being served at `url`. As a context manager, it closes at the end."""

    def __init__(self, session: Session, listener: socket.socket, out: Path, data: Path | None) -> None:
        from werkzeug.serving import WSGIRequestHandler, make_server

        from sparring.labelling.server import application

        class Quiet(WSGIRequestHandler):
            def log(self, *_: Any) -> None:
                """Each line would hold the secret."""

        token, port = secrets.token_hex(16), listener.getsockname()[1]
        self.session, self.out, self.url = session, out, f"http://{_HOST}:{port}/{token}/"
        self._data, self._saved = data, np.zeros(0)
        self._finished, self._saving = threading.Event(), threading.Lock()
        app = application(session, token, self.save, self._finished.set)
        self._server = make_server(_HOST, port, app, True, request_handler=Quiet, fd=listener.fileno())
        self._threads = [threading.Thread(target=work, daemon=True) for work in (self._serve, self._think)]
        for thread in self._threads:
            thread.start()

    def save(self) -> Json:
        """Write the classifier of the labels as they are now to `out`."""
        with self._saving:
            self.session.state()
            if not np.array_equal(classes := self.session.classes.copy(), self._saved):
                self.session.learner.classifier(classes, self.session.names).save(self.out, overwrite=True)
                self._saved = classes
        using = command("predict", self.out, self._data or "DATA", "--out", "predictions.csv")
        return {"out": str(self.out), "labels": int((classes != UNLABELLED).sum()), "command": using}

    def wait(self) -> None:
        """Until Finish is pressed, or Ctrl-C; then close."""
        with suppress(KeyboardInterrupt):
            while not self._finished.wait(_SECONDS_BETWEEN_LOOKS):  # on Windows, Ctrl-C cannot end one long wait
                pass
        self.close()

    def close(self) -> None:
        """Stop serving, and save the classifier if two classes have labels."""
        self._finished.set()
        self._server.shutdown()
        for thread in self._threads:
            thread.join()
        counts = [each["count"] for each in self.session.state()["classes"] if each["count"]]
        logger.warning("%d label(s) are in %s.", sum(counts), self.session.store.path)
        if len(counts) > 1:
            logger.warning("The classifier is in %s. To use it: %s", self.out, self.save()["command"])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _serve(self) -> None:
        self._server.serve_forever(_SECONDS_BETWEEN_LOOKS / 2)

    def _think(self) -> None:
        while not self._finished.is_set():
            try:
                if self.session.stale.wait(_SECONDS_BETWEEN_LOOKS):
                    self.session.think()
            except Exception:  # labelling can go on without guesses
                logger.exception("The classifier could not be fitted.")


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((_HOST, port))
    except OSError as error:
        raise SparringError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. Try another --port."
        ) from error


def _holds_text(path: Path) -> bool:
    return path.is_file() and bool(path.read_bytes().strip())


def _store_for(path: Path, samples: Samples, asked_to_copy: bool) -> Store:
    """A new file starts with the data's own labels, unless every sample has one: then they are not those wanted."""
    table = samples.table()
    known = table[table["label"].notna()]
    is_new = not _holds_text(path)
    copied = is_new and (asked_to_copy or 0 < len(known) < len(table))
    if (copied or not is_new) and samples.task in ("tags", "number"):
        raise SparringError(f"The page gives each sample one class, but these labels are for --task {samples.task}.")
    try:
        sheet = Sheet(path)
        if not is_new and not all(map(sheet.labels().get, known["id"].astype(str).map(path_key))):
            raise SparringError(f"{path} does not name each sample by its id, as the page does.")
    except SparringError as error:
        raise SparringError(f"{error} Give a new file as --labels, and this one as --start-from.") from error
    path.parent.mkdir(parents=True, exist_ok=True)
    store = Store(path)
    if copied:
        for name, own in zip(known["id"].astype(str), known["label"].astype(str), strict=True):
            sheet.put(name, own)
        sheet.write()
        store.refresh()
        logger.warning("%s starts with the %d labels that there were already.", path, len(known))
    return store
