rule_id: destructive.disk
match:
  - dd if=/dev/zero of=/dev/sda bs=1M
  - sudo mkfs.ext4 /dev/nvme0n1p2
  - cat image.iso > /dev/disk2
  - diskutil eraseDisk APFS Blank disk2
  - {tool_name: cmd, command: 'format D: /q'}
  - zfs destroy -r tank/data
  - {tool_name: cmd, command: 'diskpart /s clean.txt'}
no_match:
  - dd if=/dev/sda of=backup.img
  - mkfs.ext4 -F rootfs.img
  - parted /dev/sda print
