/** A loopback proxy that breaks MySQL connections at chosen places. */
@NullMarked
package io.binlogrelay.it.proxy;

import org.jspecify.annotations.NullMarked;
