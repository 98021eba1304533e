/**
 * The byte-exact mirror: generations of binlog files, their links and indexes. The format is in docs/store-format.md.
 *
 * <p>Start at {@link io.binlogrelay.storage.BinlogStore}. This package holds what changes the store: one thread appends
 * through {@code StoreWriter}, another replaces damaged files through {@code Repairs}, and any may purge. Methods that
 * declare {@link java.io.IOException} wait for the disk.
 */
@NullMarked
package io.binlogrelay.storage;

import org.jspecify.annotations.NullMarked;
