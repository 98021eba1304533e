/** The port that clients connect to: admission, login and the command loop. */
@NullMarked
package io.binlogrelay.server.downstream;

import org.jspecify.annotations.NullMarked;
