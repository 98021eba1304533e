/** The commands that a logged-in client sends, one record each. {@code CommandCode} lists their first bytes. */
@NullMarked
package io.binlogrelay.protocol.command;

import org.jspecify.annotations.NullMarked;
