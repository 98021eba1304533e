/**
 * What every socket shares. {@code Transport} picks the event loop, channel and TLS implementations; {@code
 * TlsIdentity} reads key files.
 */
@NullMarked
package io.binlogrelay.server.transport;

import org.jspecify.annotations.NullMarked;
