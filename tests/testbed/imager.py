"""A boot partition with the kinds of files and settings that Raspberry Pi Imager leaves on trixie."""

USER_DATA = """#cloud-config
hostname: oak
manage_etc_hosts: true
timezone: Europe/London
users:
- name: kestrel
  shell: /bin/bash
  lock_passwd: true

runcmd:
  - [ touch, /imager-ran ]
"""


def flash(bootfs, root="PARTUUID=0a1b2c3d-02", console="tty1"):
    files = {
        "cmdline.txt": f"console={console} root={root} rootfstype=ext4 fsck.repair=yes rootwait resize "
        "ds=nocloud;i=rpi-imager-1\n",
        "config.txt": "arm_64bit=1\n\n[cm4]\notg_mode=1\n",
        "kernel8.img": "",
        "meta-data": "instance-id: rpi-imager-1\n",
        "network-config": "network:\n  config: disabled\n",
        "user-data": USER_DATA,
    }
    bootfs.mkdir()
    for name, text in files.items():
        (bootfs / name).write_bytes(text.encode())
    return bootfs
