/** The data folder on the local disk. {@link io.binlogrelay.storage.local.DataFolder} knows where each file lies. */
@NullMarked
package io.binlogrelay.storage.local;

import org.jspecify.annotations.NullMarked;
