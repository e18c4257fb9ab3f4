#!/bin/sh
# Makes this machine a recorder. It needs no network, and is safe to run again.
set -eu
cd "$(dirname "$0")"
umask 022

refuse() {
    echo "install.sh: $1" >&2
    exit 1
}

[ "$(id -u)" = 0 ] || refuse "This needs root. Run: sudo sh install.sh"
[ "$(dpkg --print-architecture)" = {{ system.architecture }} ] ||
    refuse "This is no 64-bit Arm system. Use the 64-bit Raspberry Pi OS."
. /etc/os-release
[ "$VERSION_CODENAME" = {{ system.release }} ] ||
    refuse "This bundle is for {{ system.release }}. Make one with: aru deploy --os $VERSION_CODENAME"
sha256sum --check --quiet SHA256SUMS || refuse "The bundle is damaged or was edited. Copy or make it again."

# A board with no clock wakes in the past, when the archive's signature was not yet valid.
signed_s=$(date --date "$(sed -n 's/^Date: //p' debs/dists/{{ system.release }}/InRelease)" +%s)
[ "$(date +%s)" -ge "$signed_s" ] || date --set "@$((signed_s + 86400))" > /dev/null

# The bundle is apt's only source. apt checks it with this system's own keys, and takes only what is missing.
scratch=$(mktemp -d -p /var/tmp)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/lists"
ln -s "$PWD/debs" "$scratch/debs"
options="signed-by=/usr/share/keyrings/debian-archive-keyring.gpg check-date=no"
options="$options arch={{ system.architecture }} target=Packages by-hash=no"
echo "deb [$options] file:$scratch/debs {{ system.release }} main" > "$scratch/sources.list"
export DEBIAN_FRONTEND=noninteractive
offline_apt() {
    apt-get -qq -o Dir::Etc::SourceList="$scratch/sources.list" -o Dir::Etc::SourceParts=- \
        -o Dir::State::Lists="$scratch/lists" -o Dir::Cache::pkgcache="$scratch/pkgcache" \
        -o Dir::Cache::srcpkgcache= -o APT::Sandbox::User=root -o DPkg::Lock::Timeout=600 "$@"
}
offline_apt update --error-on=any ||
    refuse "Debian's key does not vouch for the bundle's packages. Make it again, with another --mirror."
# These two finish what a power cut left half done.
dpkg --configure --pending || true
offline_apt install --fix-broken --no-install-recommends --no-remove
offline_apt install --no-install-recommends --no-upgrade --no-remove {{ packages | join(" ") }}

if [ -d /run/systemd/system ] && systemctl is-active --quiet aru; then
    systemctl stop aru
fi
python3 -m venv --clear --without-pip /opt/aru
PYTHONPATH=$(echo wheels/pip-*.whl) /opt/aru/bin/python -m pip --isolated install --quiet --no-index --no-deps \
    --ignore-requires-python --no-compile --no-cache-dir --root-user-action=ignore wheels/*.whl
# These prove the config and the model, and compile what the recorder imports, as it may not write here.
/opt/aru/bin/python -c 'import aru.cli.commands.doctor, aru.field.doctor, aru.field.deploy.edits, aru.field.recorder, sounddevice'
/opt/aru/bin/aru-detect --demo --config config/recorder.toml --channel 1 --out "$scratch/demo" --no-clips > /dev/null
ln -sf /opt/aru/bin/aru /opt/aru/bin/aru-detect /usr/local/bin/

id aru > /dev/null 2>&1 || useradd --system --user-group --groups audio --home-dir /var/lib/aru --shell /usr/sbin/nologin aru
install -d -o aru -g aru /var/lib/aru
mkdir -p /etc/systemd/system.conf.d /etc/rpi/swap.conf.d
# The board's own watchdog restarts it if the whole system hangs. This file is read first, so that any setting
# of the system's own counts instead. The one that aru 0.2.0 wrote could reset a board that was only busy.
rm -f /etc/systemd/system.conf.d/aru-watchdog.conf
printf '[Manager]\nRuntimeWatchdogSec=1min\n' > /etc/systemd/system.conf.d/00-aru-watchdog.conf
# Memory holds sound that is not yet muted, so it must not be swapped to the card.
printf '[Main]\nMechanism=zram\n' > /etc/rpi/swap.conf.d/80-aru.conf
sh configure.sh
echo "Installed. The recorder starts at every boot. To start it now: sudo reboot"
