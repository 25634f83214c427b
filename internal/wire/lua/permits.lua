
-- A semaphore's permits are locks named <gate><number>. Its waiters share one
-- queue, under the gate.

local GLANCE = 16

-- vacant lists the free permits among `count` of them, from `from` on.
local function vacant(gate, permits, from, count)
  local names, free = {}, {}
  for n = 1, count do
    names[n] = gate .. (from + n - 1) % permits
  end
  for n, value in ipairs(call('MGET', unpack(names))) do
    if not value then
      free[#free + 1] = (from + n - 1) % permits
    end
  end
  return free
end

-- vacancies(ticket, gate, permits, want, waited, permit) lists free permits, but leaves
-- one for each earlier waiter. A ticket that has to wait joins the queue.
function ops.vacancies(at)
  if since then
    return SITS_OUT
  end
  local ticket, gate, permits, want = ARGV[at], ARGV[at + 1], tonumber(ARGV[at + 2]), tonumber(ARGV[at + 3])
  local from = tonumber(string.sub(ARGV[at + 5], #gate + 1))
  local earlier, earliest, _, dozing = 0, head(gate, false, ticket)
  if earliest and (ticket == '' or earliest < ticket) then
    earlier = redis.pcall('ZRANK', queue_of(gate), ticket)
    earlier = (type(earlier) == 'number' and earlier or call('ZCARD', queue_of(gate))) - dozing
  end
  -- A glance spares the whole search to most callers, and to all who wait behind another.
  local free = vacant(gate, permits, from, math.min(permits, GLANCE))
  if permits > GLANCE and #free < earlier + want and (free[1] or earlier == 0) then
    free = vacant(gate, permits, from, permits)
  end
  if free[1] and dozing == 1 then
    rouse(gate)
  end
  if ARGV[at + 4] ~= '' or not free[earlier + 1] then
    pcall(join, ticket, at + 1, at + 1)
    if format == '1' then -- release 1 knows only each permit's own queue
      pcall(join, ticket, at + 5, at + 5)
    end
  end
  return {NUMBERS, unpack(free, earlier + 1, math.min(#free, earlier + want))}
end
