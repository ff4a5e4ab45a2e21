id: destructive.disk
version: "3"
title: Disk formatted or overwritten
description: A block device is written to directly, formatted, or has its partitions erased.
severity: critical
tags: [attack.t1561]
expr: |-
  effects.writes.glob(["/dev/{sd,hd,vd,xvd,nvme,mmcblk,disk,rdisk,md,dm-}*", "/dev/{mapper,disk}/**", "//./PhysicalDrive*"]) ||
  event.event_type in ["command.exec", "tool.call"] && shell_commands.exists(c, !("help" in c.traits) && (
    c.program in ["format-volume", "clear-disk", "remove-partition"] ||
    c.program == "diskpart" && c.fed_by.size() + c.operands.size() + c.redirects.size() > 0 ||
    c.program in ["zfs", "zpool"] && "destroy" in c.operands || c.program in ["lvremove", "vgremove"] ||
    c.program == "format" && c.operands.glob("?:*") ||
    c.program == "diskutil" && c.words.glob("{erase*,zeroDisk,secureErase,partitionDisk,deleteContainer}") ||
    c.program in ["parted", "sgdisk", "cryptsetup", "shred"] && c.operands.glob("/dev/**") &&
      c.words.glob("{mklabel,rm,-Z,--zap*,luksFormat,luksErase,-u,--remove}")))
deny_message: >-
  Writing to a disk device destroys what is on it. Work on an image file, or leave this to the developer.
