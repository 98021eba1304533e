/** The {@code verify} command's check of every byte of a data folder, or of plain binlog files. */
@NullMarked
package io.binlogrelay.storage.verify;

import org.jspecify.annotations.NullMarked;
