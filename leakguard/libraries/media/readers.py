"""A file that one round of a loop reads is one row."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.rows import Source, side_named
from leakguard.interpreter.domain.table import FileShare, Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import Call, Value
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.media import SPEC
from leakguard.libraries.sklearn.bundles import with_own_columns


@SPEC.function("PIL", "open")
@SPEC.function("cv2 imageio skimage matplotlib tifffile", "imread")
@SPEC.function("keras", "load_img")
@SPEC.function("nibabel", "load")
@SPEC.function("pydicom", "dcmread read_file")
@SPEC.function("SimpleITK", "ReadImage")
@SPEC.function("torchvision", "read_image")
def _read(call: Call) -> Value:
    path = next(iter(call.values()), Unknown())
    listed = path.row_table()
    if listed and listed.row_scope:
        sample = with_own_columns(listed).replace(row_scope=listed.row_scope)
    elif call.m.loop_starts:
        source = Source(site=call.site, opaque=True)
        if folder := next(filter(side_named, reversed(path.text().split("/"))), None):
            source.name, source.side = folder.replace("\0", ""), side_named(folder)
        sample = with_own_columns(Table.of(source)).one_row()
    else:
        single = Unknown()
        single.from_file = True
        return single
    return Frame(sample.with_hints(of_file=FileShare.WHOLE))


SPEC.function("librosa torchaudio", "load")(lambda call: Seq([_read(call), Unknown()], fixed=True))
SPEC.function("soundfile", "read")(lambda call: Seq([_read(call), Unknown()], fixed=True))
