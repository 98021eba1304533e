/**
 * What the archive's parts share: their settings and surroundings, the objects known to be damaged, and the way in which they
 * repeat their work. Start at {@link io.binlogrelay.server.archive.work.Routine}.
 */
@NullMarked
package io.binlogrelay.server.archive.work;

import org.jspecify.annotations.NullMarked;
