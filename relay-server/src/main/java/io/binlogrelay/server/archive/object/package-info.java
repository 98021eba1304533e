/**
 * How binlog bytes lie in one object: zstd frames, a trailer, and age around them. Start at {@link
 * io.binlogrelay.server.archive.object.ObjectWriter}.
 */
@NullMarked
package io.binlogrelay.server.archive.object;

import org.jspecify.annotations.NullMarked;
