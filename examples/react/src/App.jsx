import { useEffect, useState } from "react";

const START = [
  { id: 1, title: "Draft the announcement", area: "Writing", done: true },
  { id: 2, title: "Check the pricing page on a phone", area: "Design", done: true },
  { id: 3, title: "Rehearse the database migration", area: "Backend", done: false },
  { id: 4, title: "Record the product tour", area: "Design", done: false },
  { id: 5, title: "Turn the feature flag on", area: "Backend", done: false },
];
const VIEWS = { All: () => true, Open: (task) => !task.done, Done: (task) => task.done };

export default function App() {
  const [tasks, setTasks] = useState(START);
  const [view, setView] = useState("All");
  const done = tasks.filter(VIEWS.Done).length;

  useEffect(() => {
    console.log("tasks: rendered %d tasks", tasks.length, { done });
  }, [tasks.length, done]);

  const add = (form) => setTasks([...tasks, { id: tasks.length + 1, title: form.get("title"), area: "New", done: false }]);
  const toggle = (id) => setTasks(tasks.map((task) => (task.id === id ? { ...task, done: !task.done } : task)));

  return (
    <main>
      <header>
        <div>
          <h1>Launch list</h1>
          <p>{`${done} of ${tasks.length} done`}</p>
        </div>
        <div className="ring" style={{ "--share": done / tasks.length }}>
          {`${Math.round((100 * done) / tasks.length)}%`}
        </div>
      </header>
      <form action={add}>
        <input name="title" aria-label="New task" placeholder="What else has to happen?" required />
        <button>Add</button>
      </form>
      <nav>
        {Object.keys(VIEWS).map((name) => (
          <button key={name} aria-pressed={name === view} onClick={() => setView(name)}>
            {name}
          </button>
        ))}
      </nav>
      <ul>
        {tasks.filter(VIEWS[view]).map((task) => (
          <li key={task.id}>
            <label>
              <input type="checkbox" checked={task.done} onChange={() => toggle(task.id)} />
              <span>{task.title}</span>
            </label>
            <small data-area={task.area}>{task.area}</small>
          </li>
        ))}
      </ul>
    </main>
  );
}
