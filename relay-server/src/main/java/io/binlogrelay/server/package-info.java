/**
 * The program; each job has a package below this one. Start at {@code RelayCore}, which puts the parts together. {@code
 * Relay} adds the ports and the threads.
 */
@NullMarked
package io.binlogrelay.server;

import org.jspecify.annotations.NullMarked;
