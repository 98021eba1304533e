/** The stored files: segments, their generations and names, and how their bytes are read. */
@NullMarked
package io.binlogrelay.storage.segment;

import org.jspecify.annotations.NullMarked;
