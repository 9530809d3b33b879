#include "wire/counts.h"
