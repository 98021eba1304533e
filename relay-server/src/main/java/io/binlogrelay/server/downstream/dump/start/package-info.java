/**
 * Decides where a dump starts and what is sent first, or why the request has to wait or is refused.
 */
@NullMarked
package io.binlogrelay.server.downstream.dump.start;

import org.jspecify.annotations.NullMarked;
