/** Object storage as the archive sees it. Start at {@link io.binlogrelay.server.archive.bucket.Bucket}. */
@NullMarked
package io.binlogrelay.server.archive.bucket;

import org.jspecify.annotations.NullMarked;
