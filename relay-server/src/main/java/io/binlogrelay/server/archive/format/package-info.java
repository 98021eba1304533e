/**
 * The keys of the archive's objects, and its small documents: records, pages, histories and floors. docs/archive-format.md
 * describes them. Start at {@link io.binlogrelay.server.archive.format.BucketContents}.
 */
@NullMarked
package io.binlogrelay.server.archive.format;

import org.jspecify.annotations.NullMarked;
