/** Packet framing and the server's generic replies. */
@NullMarked
package io.binlogrelay.protocol.packet;

import org.jspecify.annotations.NullMarked;
