/** Packet framing, compression, and the server's OK, ERR and result sets. Start at {@code Packet} and {@code Reply}. */
@NullMarked
package io.binlogrelay.protocol.packet;

import org.jspecify.annotations.NullMarked;
