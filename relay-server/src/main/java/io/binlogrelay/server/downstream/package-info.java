/**
 * The relay's MySQL port. {@link Listener} accepts connections, and each one then passes through these packages:
 *
 * <ol>
 *   <li>{@code login}: admission, the greeting, TLS and the password check
 *   <li>{@code command}: reading commands and answering them
 *   <li>{@code dump}: streaming the binlog, once the client asks for it
 * </ol>
 *
 * {@code connection} holds what they share. A connection stays on one client event loop for its whole life.
 */
@NullMarked
package io.binlogrelay.server.downstream;

import org.jspecify.annotations.NullMarked;
