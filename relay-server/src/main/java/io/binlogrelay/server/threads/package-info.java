/** What is needed to hand work from one thread to another. */
@NullMarked
package io.binlogrelay.server.threads;

import org.jspecify.annotations.NullMarked;
