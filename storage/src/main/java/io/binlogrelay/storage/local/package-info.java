/**
 * The data folder on the local disk. {@link io.binlogrelay.storage.local.DataFolder} knows where each file lies, and
 * {@link io.binlogrelay.storage.local.LocalSegmentReader} is how a block or an index is read from there.
 */
@NullMarked
package io.binlogrelay.storage.local;

import org.jspecify.annotations.NullMarked;
