/** The commands that a logged-in client sends. */
@NullMarked
package io.binlogrelay.protocol.command;

import org.jspecify.annotations.NullMarked;
