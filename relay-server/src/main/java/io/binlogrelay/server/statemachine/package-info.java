/** What the relay's state machines share: a list of legal moves, and the refusal of any other. */
@NullMarked
package io.binlogrelay.server.statemachine;

import org.jspecify.annotations.NullMarked;
