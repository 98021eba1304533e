/** Works out at start-up what a data folder holds, and removes what a crash left. */
@NullMarked
package io.binlogrelay.storage.recovery;

import org.jspecify.annotations.NullMarked;
