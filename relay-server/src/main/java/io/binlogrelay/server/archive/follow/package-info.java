/**
 * Fills a store from the bucket: an empty one at its start, and that of a relay without a source for good. Start at {@link
 * io.binlogrelay.server.archive.follow.Follower}.
 */
@NullMarked
package io.binlogrelay.server.archive.follow;

import org.jspecify.annotations.NullMarked;
