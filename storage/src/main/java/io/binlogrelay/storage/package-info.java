/**
 * The byte-exact mirror: generations of binlog files, their links and indexes. The format is in docs/store-format.md.
 *
 * <p>One thread writes, through {@link io.binlogrelay.storage.StoreWriter}. Any thread may look at a {@link
 * io.binlogrelay.storage.segment.StoreView}. Methods that declare {@link java.io.IOException} wait for the disk.
 */
@NullMarked
package io.binlogrelay.storage;

import org.jspecify.annotations.NullMarked;
