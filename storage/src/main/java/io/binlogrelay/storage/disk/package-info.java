/** File access, narrow enough for a test to replace with a disk that stalls, fills up or forgets. */
@NullMarked
package io.binlogrelay.storage.disk;

import org.jspecify.annotations.NullMarked;
