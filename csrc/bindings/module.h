// The parts of the extension module.
#pragma once

#include <pybind11/pybind11.h>

#include "engine/session.h"

namespace rankledger {

using EngineClass = pybind11::class_<Session>;

void bind_entries(EngineClass& engine);
void bind_recall(pybind11::module_& module, EngineClass& engine);
void bind_file(EngineClass& engine);
void bind_tools(pybind11::module_& module);

// A thread that holds a lock may need the GIL for Ctrl-C, so no lock is waited for with it.
template <class Work>
auto without_gil(const Work& work) {
  const pybind11::gil_scoped_release released;
  return work();
}

template <class Read>
auto reading(Session& session, const Read& read) {
  return without_gil([&] { return read(*Session::Reading(session)); });
}

template <class Change>
auto writing(Session& session, const Change& change) {
  return without_gil([&] { return session.write(change); });
}

}  // namespace rankledger
