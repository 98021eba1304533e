/** Start-up: {@code StoreLoader} works out what a data folder holds, and {@code Recovery} removes what a crash left. */
@NullMarked
package io.binlogrelay.storage.recovery;

import org.jspecify.annotations.NullMarked;
