# packaging/release sets the variables.
name: riffle
version: ${VERSION}
arch: ${ARCH}
section: database
priority: optional
maintainer: The Riffle Authors <riffledb@users.noreply.github.com>
homepage: https://github.com/riffledb/riffle
license: MIT
description: |
  Redis-compatible data server
  Riffle takes Redis's clients, configuration and data files. This package has
  the server, its tools and a systemd service.
umask: 0o022
contents:
  - { src: "${STAGE}/riffle", dst: /usr/bin/riffle, expand: true }
  - { src: packaging/deb/riffle.service, dst: /usr/lib/systemd/system/riffle.service }
  - { src: "${STAGE}/docs", dst: /usr/share/doc/riffle/docs, type: tree, expand: true }
  - { src: "${STAGE}/*.md", dst: /usr/share/doc/riffle/, expand: true }
  - { src: "${STAGE}/THIRD-PARTY-LICENSES", dst: /usr/share/doc/riffle/, expand: true }
  - { src: LICENSE, dst: /usr/share/doc/riffle/copyright }
  # The service owns its configuration, for CONFIG REWRITE and ACL SAVE.
  - { dst: /etc/riffle, type: dir, file_info: &private { owner: riffle, group: riffle, mode: 0o750 } }
  - { dst: /var/lib/riffle, type: dir, file_info: *private }
  - src: ${CONF}
    dst: /etc/riffle/riffle.conf
    type: config|noreplace
    expand: true
    file_info: { owner: riffle, group: riffle, mode: 0o640 }
scripts:
  preinstall: packaging/deb/preinst
  postinstall: packaging/deb/postinst
  preremove: packaging/deb/prerm
  postremove: packaging/deb/postrm
depends:
  - init-system-helpers
deb:
  predepends:
    - passwd
