/**
 * The {@code export} command's work: {@code ExportRange} decides what lies between a backup and a place, and {@code
 * Exporter} writes that as binlog files. docs/recovery.md has the rules.
 */
@NullMarked
package io.binlogrelay.server.export;

import org.jspecify.annotations.NullMarked;
