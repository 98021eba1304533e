/** What is needed to hand work from one thread to another. The threads themselves are made in {@code Relay}. */
@NullMarked
package io.binlogrelay.server.threads;

import org.jspecify.annotations.NullMarked;
