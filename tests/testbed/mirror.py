"""A tiny Debian archive in a folder."""

import hashlib
import lzma

INDEX = "main/binary-arm64/Packages.xz"
RELATIONS = {
    "libportaudio2": "Depends: libc6 (>= 2.34), libjack (>= 1) | other, perl:any",
    "exfatprogs": "Depends: libc6",
    "libc6": "Pre-Depends: libportaudio2",
    "jack2": "Provides: libjack (= 2), perl",
    "perl": "Recommends: other",
    "other": "Section: libs",
}


def make_mirror(folder, pool="pool"):
    """Gives its address. Its signature is only the first line of one."""
    index, home = "", folder / "dists/trixie"
    for path in folder / pool, (home / INDEX).parent:
        path.mkdir(parents=True, exist_ok=True)
    for name, relation in RELATIONS.items():
        (folder / pool / f"{name}.deb").write_text(name)
        digest = hashlib.sha256(name.encode()).hexdigest()
        index += f"Package: {name}\n{relation}\nFilename: {pool}/{name}.deb\nSHA256: {digest}\n\n"
    (home / INDEX).write_bytes(packed := lzma.compress(index.encode()))
    listing = f"SHA256:\n {hashlib.sha256(packed).hexdigest()}  {len(packed)} {INDEX}\n"
    (home / "InRelease").write_bytes(f"-----BEGIN PGP SIGNED MESSAGE-----\n\n{listing}".encode())
    return folder.as_uri()
