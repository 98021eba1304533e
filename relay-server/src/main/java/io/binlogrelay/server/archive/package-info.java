/**
 * The archive in object storage; docs/archive.md says what it does. Start at {@link
 * io.binlogrelay.server.archive.ArchiveService}, which puts the packages below together.
 */
@NullMarked
package io.binlogrelay.server.archive;

import org.jspecify.annotations.NullMarked;
