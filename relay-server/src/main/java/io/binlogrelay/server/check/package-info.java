/** Tries a config against this machine and its sources, changing nothing, and says what would fix each finding. */
@NullMarked
package io.binlogrelay.server.check;

import org.jspecify.annotations.NullMarked;
